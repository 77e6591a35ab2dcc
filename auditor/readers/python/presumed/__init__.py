"""A second reading of a script whose terms cannot be told, which presumes where the first one refused.

It shows what the terms most likely are. Whatever comes out otherwise than in the first reading stays `unknown`.
"""
