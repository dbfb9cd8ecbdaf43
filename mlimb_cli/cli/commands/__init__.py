"""One thin module per subcommand. Each imports the library only when it runs, so help is quick."""
