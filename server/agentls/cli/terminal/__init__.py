"""What commands show and ask. All text reaches a person through `Screen`, which makes it inert."""
