"""What the tests share: real servers, and oracles that owe nothing to the product's code."""
