"""Methods that several stages share, and that know nothing of droplets."""
