"""Views of plain data: drawn by web/, and hosted by Panel or ipywidgets. They know nothing of the workbench."""
