"""Builds the object dictionary Z and the aspect dictionary C."""
