"""Represents wire values, the data that purvey exchanges with the engine. Nothing here knows an author's types."""
