"""What the other packages share: the network specification, ports, random streams and errors."""
