"""Third-party models, and the devices and precision that they run in."""
