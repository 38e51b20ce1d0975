"""Order again: which of the products that a customer has bought they are likely to buy again."""
