"""Knowledge bases: mirroring folders into vector stores, searching them, and citing what is found."""
