"""What a toolset implements, and what it is given to work with."""
