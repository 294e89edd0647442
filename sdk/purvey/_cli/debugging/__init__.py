"""What `purvey dev` adds to a served provider."""
