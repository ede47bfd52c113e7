"""Stand-ins and launchers that tests share."""
