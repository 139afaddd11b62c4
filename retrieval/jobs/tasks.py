from retrieval.jobs.cleanup import CleanUp

__all__ = ["CleanUp"]
