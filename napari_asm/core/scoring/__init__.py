"""How far a fit is from the truth, and how cases are split to find out."""
