"""The version of the package, which the build reads too."""

VERSION = "0.2.0"
