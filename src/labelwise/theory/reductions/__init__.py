"""The batch reductions of Raman, Subedi and Tewari, around any learner."""
