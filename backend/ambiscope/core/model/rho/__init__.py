"""The ambient fraction: from the sum of any sources' curves to its prior and posterior."""
