"""`make chaos`: overload and break real Nginx and two instances, and check every answer."""
