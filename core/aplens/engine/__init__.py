"""select -> overlap -> match -> curve -> integrate -> mean. Each stage reads only its own rules."""
