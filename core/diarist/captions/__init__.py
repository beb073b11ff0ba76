"""Words for the turns. Captions follow the speaker events, and never hold them up."""
