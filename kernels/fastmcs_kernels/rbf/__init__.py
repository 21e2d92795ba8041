"""RBF networks: their nodes, and forward selection by a particle swarm."""
