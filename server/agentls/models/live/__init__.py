"""Gemini Live and OpenAI Realtime, through pydantic-ai."""
