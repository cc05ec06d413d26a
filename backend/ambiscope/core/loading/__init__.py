"""From a run's files to counts, genotypes and lists of droplets, checked as they are read."""
