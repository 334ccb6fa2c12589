"""What does each feed add?"""
