"""The pure rules of inventories: selecting objects, making rows, and when to export them."""
