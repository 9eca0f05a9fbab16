"""Views of plain data, in Bokeh and Panel. They know nothing of the workbench."""
