"""The objects that users write, as pydantic models. The CRDs are generated from them."""
