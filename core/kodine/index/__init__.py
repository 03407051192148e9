"""The symbol index. `service.Index` is the way in; everything else loads at first use."""
