"""A droplet's identity: from the sum of any sources' log likelihoods to its posterior."""
