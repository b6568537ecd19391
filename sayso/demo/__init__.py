"""What `sayso demo` adds to the service: a handbook, an intranet and a scripted model."""
