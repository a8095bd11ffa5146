"""What the judge learns from: labelled titles, and the minimal pairs made from honest ones."""
