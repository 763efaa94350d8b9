"""The providers' batch APIs.

litellm writes each request, and the official clients carry them. litellm cannot create a batch of
Anthropic's, and asking it about one of OpenAI's downloads the results for its own logs.
"""
