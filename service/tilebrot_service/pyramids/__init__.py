"""Any square of the plane as an ordinary zoomable image, in the protocols that map and image tools speak."""
