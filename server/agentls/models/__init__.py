"""Language models behind one small interface, over pydantic-ai's model layer."""
