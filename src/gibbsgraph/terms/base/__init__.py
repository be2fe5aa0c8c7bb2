"""The base classes of terms, and the algebra and formulas that combine them."""
