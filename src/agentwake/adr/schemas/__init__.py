"""The records. The modules have the sensor's names, so that its imports keep their shape."""
