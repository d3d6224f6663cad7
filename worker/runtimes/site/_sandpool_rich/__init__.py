"""Rich results: what a program displays, by media type. Only a run that asks for them loads it."""
