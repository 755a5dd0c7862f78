"""What is proven of the built-in classes, which are too large to search.

A proof settles a dimension. The witness is then found by the usual search, in a small excerpt of the class.
"""
