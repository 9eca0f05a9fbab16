"""Reading the folders of training runs, and comparing them."""
