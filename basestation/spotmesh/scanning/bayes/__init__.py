"""Each site's posterior probability of being raised."""
