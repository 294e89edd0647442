"""The classes that authors inherit from and are handed."""
