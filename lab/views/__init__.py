"""Ways to look at a circuit or a design: text, diagrams and the explorer."""
