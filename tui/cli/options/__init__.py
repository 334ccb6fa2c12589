"""What each command takes, as typed settings. Nothing here loads the engine, so help is quick."""
