"""Sivagaminathan and Ramakrishnan (2007): ant colony optimization (ACO) of a network's inputs."""
