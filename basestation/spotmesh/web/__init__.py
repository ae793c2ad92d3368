"""The HTTP side of the station: the server, its guards, the JSON API and the console."""
