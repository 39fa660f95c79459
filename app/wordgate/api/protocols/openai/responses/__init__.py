"""OpenAI's Responses API, with nothing kept between requests."""
