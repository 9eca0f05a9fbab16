"""Wires the live layer to the widgets: the Workbench, its dashboard and the server."""
