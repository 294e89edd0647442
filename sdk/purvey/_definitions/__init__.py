"""What the decorators record, and the checked package that it becomes."""
