"""What all managers share, with a module for each job: running terms, editing them and describing them."""
