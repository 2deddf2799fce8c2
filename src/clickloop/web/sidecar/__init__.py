"""The HTTP service through which an application in any language ranks and logs."""
