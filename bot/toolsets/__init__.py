"""The toolsets. Each stands alone, and the turn names none of them."""
