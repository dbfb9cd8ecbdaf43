"""Output for people and for scripts. Views build a page of lines and tables; the rest draw it."""
